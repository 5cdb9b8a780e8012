// What one payment costs in OpenSSL and SQLite alone.
//
//   cc -O2 costs.c -lcrypto -lsqlite3 -o costs && ./costs NEW_DATABASE_FILE
//
// The keys have the sizes and the exponent of the rig's own. Prints one JSON object of medians, in microseconds.
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 501, CA_BITS = 1408, ISSUER_BITS = 1152, CARD_BITS = 1024 };

static void require(int condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "costs: cannot %s\n", what);
  exit(1);
}

static double now_us(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_us(void (*work)(void *), void *subject) {
  double samples[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    double start = now_us();
    work(subject);
    samples[i] = now_us() - start;
  }
  qsort(samples, SAMPLES, sizeof *samples, ascending);
  return samples[SAMPLES / 2];
}

static EVP_PKEY_CTX *raw_rsa(int bits, int (*prepare)(EVP_PKEY_CTX *)) {
  EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_id(EVP_PKEY_RSA, NULL);
  BIGNUM *exponent = BN_new();
  EVP_PKEY *key = NULL;
  require(BN_set_word(exponent, 3) && EVP_PKEY_keygen_init(maker) > 0 &&
              EVP_PKEY_CTX_set_rsa_keygen_bits(maker, bits) > 0 &&
              EVP_PKEY_CTX_set1_rsa_keygen_pubexp(maker, exponent) > 0 && EVP_PKEY_keygen(maker, &key) > 0,
          "make a key");
  EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);
  require(prepare(context) > 0 && EVP_PKEY_CTX_set_rsa_padding(context, RSA_NO_PADDING) > 0, "use a key");
  return context;
}

static const unsigned char block[CA_BITS / 8] = {0x6A, 0x05, 0x01};
static unsigned char result[CA_BITS / 8];

static size_t length_of(EVP_PKEY_CTX *context) { return EVP_PKEY_get_size(EVP_PKEY_CTX_get0_pkey(context)); }

static void sign(void *context) {
  size_t room = sizeof result;
  require(EVP_PKEY_sign(context, result, &room, block, length_of(context)) > 0, "sign");
}

static void recover(void *context) {
  size_t room = sizeof result;
  require(EVP_PKEY_verify_recover(context, result, &room, block, length_of(context)) > 0, "verify");
}

struct symmetric {
  EVP_CIPHER_CTX *context;
  EVP_CIPHER *des;
  EVP_MD *sha1;
};

// The rest of a Visa tap. The card derives a session key, and runs a MAC over five blocks and then a last one. It hashes
// what it signs, the terminal hashes all that it recovers, and each draws a random number. The issuer is left out.
static void hash_and_mac(void *subject) {
  struct symmetric *with = subject;
  const int encrypted[] = {16, 40, 8}, hashed[] = {125, 160, 176, 125};
  for (int i = 0, length; i < 3; i++)
    require(EVP_EncryptInit_ex2(with->context, with->des, block, block, NULL) &&
                EVP_EncryptUpdate(with->context, result, &length, block, encrypted[i]),
            "encrypt");
  for (int i = 0; i < 4; i++) require(EVP_Digest(result, hashed[i], result, NULL, with->sha1, NULL), "hash");
  for (int i = 0; i < 2; i++) require(RAND_bytes(result, 4) == 1, "draw random bytes");
}

static void commit(void *update) {
  require(sqlite3_step(update) == SQLITE_DONE && sqlite3_reset(update) == SQLITE_OK, "commit");
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: costs NEW_DATABASE_FILE\n");
    return 2;
  }
  const char *schema = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                       "CREATE TABLE counter (value); INSERT INTO counter VALUES (0)";
  sqlite3 *database;
  sqlite3_stmt *update;
  require(sqlite3_open(argv[1], &database) == SQLITE_OK && sqlite3_exec(database, schema, 0, 0, 0) == SQLITE_OK &&
              sqlite3_prepare_v2(database, "UPDATE counter SET value = value + 1", -1, &update, 0) == SQLITE_OK,
          "make the database");
  // Until the log has wrapped round, each commit also makes the file longer, which a running rig does not pay for.
  for (int i = 0; i < 1100; i++) commit(update);

  const int chain[] = {CA_BITS, ISSUER_BITS, CARD_BITS};
  double verify = 0;
  for (int i = 0; i < 3; i++) verify += median_us(recover, raw_rsa(chain[i], EVP_PKEY_verify_recover_init));
  double signature = median_us(sign, raw_rsa(CARD_BITS, EVP_PKEY_sign_init));
  struct symmetric symmetric = {EVP_CIPHER_CTX_new(), EVP_CIPHER_fetch(NULL, "DES-EDE-CBC", NULL),
                                EVP_MD_fetch(NULL, "SHA1", NULL)};
  require(symmetric.context && symmetric.des && symmetric.sha1, "find triple DES and SHA-1");
  printf("{\"sign_us\": %.1f, \"verify_us\": %.1f, \"symmetric_us\": %.1f, \"commit_us\": %.1f}\n", signature, verify,
         median_us(hash_and_mac, &symmetric), median_us(commit, update));
  return 0;
}
