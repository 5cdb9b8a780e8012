// A PC/SC client with as little cost of its own as can be: it selects the echo applet, and times 40-byte commands.
//
//   cc -O2 -I/usr/include/PCSC pcsc_ping.c -lpcsclite -o pcsc_ping && ./pcsc_ping READER SECONDS
//
// It waits up to ten seconds for a card. Prints one JSON object.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <winscard.h>

enum { MAX_SAMPLES = 1 << 20 };

static SCARDHANDLE card;
static float micros[MAX_SAMPLES];

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static void require(LONG status) {
  if (status == SCARD_S_SUCCESS) return;
  fprintf(stderr, "pcsc_ping: %s\n", pcsc_stringify_error(status));
  exit(1);
}

static void exchange(const BYTE *command, DWORD length) {
  BYTE response[258];
  DWORD received = sizeof response;
  require(SCardTransmit(card, SCARD_PCI_T1, command, length, NULL, response, &received));
  if (received < 2 || response[received - 2] != 0x90) require(SCARD_E_UNEXPECTED);
}

static int ascending(const void *a, const void *b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: pcsc_ping READER SECONDS\n");
    return 2;
  }
  SCARDCONTEXT context;
  DWORD protocol;
  LONG status;
  require(SCardEstablishContext(SCARD_SCOPE_USER, NULL, NULL, &context));
  double give_up = now() + 10;
  while ((status = SCardConnect(context, argv[1], SCARD_SHARE_SHARED, SCARD_PROTOCOL_T1, &card, &protocol)) &&
         now() < give_up)
    usleep(50000);
  require(status);

  const BYTE select[] = {0x00, 0xA4, 0x04, 0x00, 0x07, 0xF0, 0x54, 0x41, 0x50, 0x52, 0x49, 0x47};
  const BYTE echo[40] = {0x80, 0xEE, 0x00, 0x00, 35};
  exchange(select, sizeof select);
  size_t count = 0;
  double end = now() + atof(argv[2]), start;
  do {
    start = now();
    exchange(echo, sizeof echo);
    micros[count++] = (now() - start) * 1e6;
  } while (start < end && count < MAX_SAMPLES);
  SCardDisconnect(card, SCARD_LEAVE_CARD);

  qsort(micros, count, sizeof *micros, ascending);
  printf("{\"latency_us\": {\"p50\": %.1f, \"p99\": %.1f}}\n", micros[count / 2], micros[count * 99 / 100]);
  return 0;
}
