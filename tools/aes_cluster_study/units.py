"""Sizes are in powers of 1024, as in aes_cluster. Rates are in powers of 1000, as in Linux's tc."""

import math
import re

from .errors import UsageError

_NUMBER = r"([0-9]{1,18}(?:\.[0-9]+)?)\s*"


def parse_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,18})\s*(?:([kmgt])(?:i?b)?|b)?", text.strip().lower())
    if not match or int(match[1]) == 0:
        raise UsageError(f"{text!r} is not a size such as 478, 256M or 4GiB")
    return int(match[1]) << 10 * " kmgt".index(match[2] or " ")


def parse_rate(text: str) -> float:
    """Returns bytes per second. A small b means bits and a capital B bytes, so 10Gb/s is not 10GB/s."""
    match = re.fullmatch(_NUMBER + r"([kmgtKMGT])((?i:bit)(?:/s)?|b/s|B/s)", text.strip())
    if not match or float(match[1]) == 0:
        raise UsageError(f"{text!r} is not a rate such as 100mbit, 25gbit or 2GB/s")
    amount = float(match[1]) * 1000.0 ** " kmgt".index(match[2].lower())
    return amount if match[3] == "B/s" else amount / 8


def parse_count(text: str, least: int = 1, most: int = 1_000_000) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not least <= int(text) <= most:
        raise UsageError(f"{text!r} is not a whole number from {least} to {most}")
    return int(text)


def parse_number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise UsageError(f"{text!r} is not a finite number")
    return number


def parse_ratio(text: str) -> float:
    if not re.fullmatch(_NUMBER, text.strip()) or float(text) < 1:
        raise UsageError(f"{text!r} is not a compression ratio of 1 or more, such as 2.5")
    return float(text)


def show_size(size: float) -> str:
    """Uses binary units (MiB) for a multiple of 1024, and decimal units (MB) if it is rounder in those."""
    for power, binary, decimal in (
        (4, "TiB", "TB"),
        (3, "GiB", "GB"),
        (2, "MiB", "MB"),
        (1, "KiB", "kB"),
    ):
        if size >= 1024**power and size % 1024 == 0 and size % 1000 != 0:
            return f"{size / 1024**power:.4g} {binary}"
        if size >= 1000**power and (size % 1024 != 0 or size % 1000 == 0):
            return f"{size / 1000**power:.3g} {decimal}"
    return f"{size:g} B"


def show_link(bytes_per_second: float) -> str:
    bits = 8 * bytes_per_second
    return f"{show_number(bits / 1e9)} Gbit/s" if bits >= 1e9 else f"{show_number(bits / 1e6)} Mbit/s"


def show_number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
