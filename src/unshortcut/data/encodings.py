"""Which encoding a text file has: chardet's answer, or a refusal where it is unsure.

Its confidence is low even when it is right, so each guess is weighed against its rivals.
"""

import codecs
import re

import chardet

from unshortcut.errors import InputError

_WINDOWS = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))]
_PHRASE = re.compile(rb"[ -~]{0,20}(?:[\x80-\xff][ -~]{0,20})+")
_CLEAR_LEAD = 1.3
_LEAST_CONFIDENCE = 0.08
# What other code pages look like in Windows-1252: cafŽ, ksi¹¿ka, Î÷åíü, cafÃ©.
_GARBLED = re.compile(
    r"[a-zß-ÿ][À-ÞŠŽŒŸ]|[À-Þ]\d|[a-z][‚ƒ„‡ˆ˜]|[^\W\d][†‰¡-¬¯±-³¶¸¹¼-¿÷][^\W\d]"
    r"|[À-ÿ]{4}|[ÂÃ][¡-¿]|â€|\ufffd"
)


def guess_encoding(sample: bytes, where: str) -> str:
    """`sample` is a stretch of the file that holds its first bytes beyond ASCII."""
    # Plain English around a few foreign words would make every code page fit equally well.
    lines = (line for line in sample.splitlines() if not line.isascii())
    phrases = dict.fromkeys(phrase for line in lines for phrase in _PHRASE.findall(line))
    is_wide = sample.startswith(codecs.BOM_UTF16_LE) or sample.count(0) > len(sample) / 20
    evidence = sample if is_wide or not phrases else b"\n".join(phrases)
    guesses = chardet.detect_all(evidence, ignore_threshold=True, max_bytes=len(evidence))
    if (first := guesses[0]["encoding"]) is None:
        raise InputError(
            f"{where} is not text. Use JSON Lines, JSON, CSV, TSV, Parquet or xlsx, "
            "or pass --encoding."
        )
    if first.lower().startswith("utf") or not phrases:
        return "utf-8" if first == "ascii" else first
    # Encodings that give the same text are not rivals.
    readings: dict[str, float] = {}
    for guess in guesses:
        text = evidence.decode(guess["encoding"] or first, "replace")
        readings.setdefault(text, guess["confidence"])
    (text, best), (_, second), *_ = *readings.items(), ("", 0.0)
    western = evidence.decode("cp1252", "replace")
    # A few accents fit many code pages, and the Western one is by far the commonest.
    fits = best < max(_LEAST_CONFIDENCE, 2 * readings.get(western, 0.0))
    accented = {word for word in western.split() if not word.isascii()}
    if fits and sum(bool(_GARBLED.search(word)) for word in accented) <= len(accented) / 4:
        return "cp1252"
    windows = next((name for name in _WINDOWS if evidence.decode(name, "replace") == text), None)
    if text != western and best >= _LEAST_CONFIDENCE and (windows or best >= _CLEAR_LEAD * second):
        return windows or first
    raise InputError(
        f"{where} is not UTF-8, and its encoding is unclear. "
        f"Save it as UTF-8, or name the encoding, as in --encoding {first}."
    )
