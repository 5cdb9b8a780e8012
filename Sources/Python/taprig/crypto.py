"""AES, CMAC and random numbers, in the forms that card protocols use. Nothing is padded."""

import hmac
import secrets

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.cmac import CMAC

__all__ = ["aes_cmac", "aes_decrypt", "aes_encrypt", "matches_secret", "random_bytes"]


def aes_encrypt(key: bytes, data: bytes, *, iv: bytes | None = None) -> bytes:
    """Encrypts whole blocks: in CBC mode with an `iv`, and in ECB mode without."""
    cipher = Cipher(algorithms.AES(key), modes.ECB() if iv is None else modes.CBC(iv)).encryptor()
    return cipher.update(data) + cipher.finalize()


def aes_decrypt(key: bytes, data: bytes, *, iv: bytes | None = None) -> bytes:
    """Undoes `aes_encrypt`."""
    cipher = Cipher(algorithms.AES(key), modes.ECB() if iv is None else modes.CBC(iv)).decryptor()
    return cipher.update(data) + cipher.finalize()


def aes_cmac(key: bytes, data: bytes) -> bytes:
    """The 16-byte CMAC (NIST SP 800-38B) of data of any length."""
    mac = CMAC(algorithms.AES(key))
    mac.update(data)
    return mac.finalize()


def random_bytes(count: int) -> bytes:
    """Bytes from a cryptographically secure generator."""
    return secrets.token_bytes(count)


def matches_secret(given: bytes, secret: bytes) -> bool:
    """Compares in a time that does not depend on where the bytes differ."""
    return hmac.compare_digest(given, secret)
