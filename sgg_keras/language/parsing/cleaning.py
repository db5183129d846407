"""From what was typed or said to one bare question in standard spelling."""

import re

from sgg_keras.language.parsing import words as w
from sgg_keras.language.parsing.known import Known, split_words

_ROOM = rf"\b(?:in|inside|(?<!front )of) (?:the|this|my|our) (room|house|{'|'.join(sorted(w.ROOMS))})"
_PICTURE = "(?:picture|photo|photograph|image|pic|scene|canvas|view|shot)"
_END = "(?=$| (?:is|are|on|in|to|that|which|and|with|here|near|next|behind|please|thanks?)\\b)"
_OPENER = r"(wh\w+|how|is|are|do|does|did|can|could|have|has|find|count|describe|read|tell)\b"
_VIEW = rf"\b((?:on|in|at) (?:(?:the|side|hand|half|part|corner|{'|'.join(sorted(w.PLACES))}) )+)"
# Removed wherever they stand, in this order.
_FILLERS = (
    r"\b(please|kindly|thanks?( you)?( (so|very) much| a lot| in advance)?( for (your|the) help)?)\b",
    r"\b((right |just )?now|currently|exactly|roughly|actually|today|at the moment|else|um+|uh+|for me)\b",
    r"\b(immediately|directly|diagonally|just|(pre)?dominantly|mostly|mainly|slightly)\b",
    r"\b(in total|altogether|if any|do you think)\b|\b(over|in|around|right) (?=here\b)",
    r"^(((hi|hello|hey)( there)?|ok|okay|so|and|well|yes|sorry|excuse me|good (morning|evening))\b ?)+",
    r"^(can|could|would|will) (you|someone|somebody|anyone) (?!see|spot)",
    r"^(help( me)?( to)?|i need( some)? help|i have a question)\b",
    r"^i (want|need|would like) (you )?to (?=know|find|tell)",
    r"^(tell( me| us)?|(do you |let me )?know|any idea|check)\b(?! (me )?about)",
    r"^(((can|do) you )?see|find out|show me|describe|i wonder|i (was|am) wondering) (?=wh|how\b|if\b)",
    r" ((can|could) you tell me|do you know|or not)$",
    rf"\b(?<!front )(?<!top )(of|from) (this {_PICTURE}|(the )?image ?\d*){_END}",
)
_REWRITES = (
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'d\b", " would"),
    (r"n't\b", " not"),
    *((filler, "") for filler in _FILLERS),
    (rf"\b(in (the |my |this )?|on this ){_PICTURE} ?\d*?{_END}", "here"),
    # Slips that are real words, and so show only beside their neighbours.
    (r"^what (us|it(?= the))\b", "what is"),
    (r"^how (any|man)\b", "how many"),
    (r"^were (?=is|are)", "where "),
    (r"^(is|are) their (?=an? |any)", "is there "),
    (r"\b(next|close) too\b", r"\1 to"),
    (r"\b(side|front) if\b", r"\1 of"),
    (r"\b(left|right|top|bottom) most\b", r"\1most"),
    (r"\bclose (?=on\b|in\b|inside|around)|\bthe (?=on the|close to|beneath|below the)", ""),
    (r"\b(is|are|the|of|in|on|to|what|a|and|there|side)( \1\b)+", r"\1"),
    # Other orders of words.
    (r"^((if|whether) )?there (is|are)\b", "is there"),
    (r"^(if|whether|did i (leave|put)|have i (left|put))\b", "is"),
    (r"^(on|in|under|at) ((which|what) .+)", r"\2 \1"),
    (r"^what (\w+) colour (?=is|are)", r"what colour \1 "),
    (r"^(?:which|what) is (\w+er) (.+ or .+)", r"which \2 is \1"),
    (
        r"\b(closest|nearest|f[au]rthest) (?!away)(\w+(?: \w+)??)(?<!next) (to|from) (?!\w+ (left|right))",
        r"\2 \1 \3 ",
    ),
    (r"\b(does .+)_stand (?=on|in|next|behind)", r"\1 stand "),  # "What does the tv stand on?"
)
_SWAPS = {
    word[:at] + word[at + 1] + word[at] + word[at + 2 :]: word
    for word in w.SHORT_TARGETS
    for at in range(len(word) - 1)
}


def _shortened(word: str) -> list[str]:
    return [word, *(word[:at] + word[at + 1 :] for at in range(len(word)))]


_SLIPS = {short: word for word in sorted(w.LONG_TARGETS) for short in _shortened(word)}


def _respell(word: str) -> str:
    if spelling := w.SPELLINGS.get(word) or _SWAPS.get(word):
        return spelling
    if not 5 <= len(word) <= 11 or word.removesuffix("s") in w.LONG_TARGETS:
        return word
    return next((_SLIPS[short] for short in _shortened(word) if short in _SLIPS), word)


def _clean(sentence: str, known: Known) -> str:
    words = known.join_names(split_words(sentence))
    text = " ".join(word if word in known.words else _respell(word) for word in words)
    for pattern, replacement in _REWRITES:
        text, changes = re.subn(pattern, replacement, text)
        if changes:
            text = " ".join(text.split())
    return text


def bare_question(text: str, known: Known) -> tuple[str, str]:
    """The first sentence that asks something, and what was said before it."""
    pieces = re.split(r"[.?!;:]+\s", text)
    sentences = [sentence for piece in pieces if (sentence := _clean(piece, known))] or [""]
    # Dictation leaves out the full stop of "I lost my keys. Where are they?"
    if run_on := re.match(r"(i .+?) ((?:where|what|is it|are they|(?:can|could|do) you) .+)", sentences[0]):
        sentences[:1] = run_on[1], _clean(run_on[2], known)
    at = next((at for at, sentence in enumerate(sentences) if re.match(_OPENER, sentence)), 0)
    return sentences[at], " ".join(sentences[:at])


def without_room(sentence: str, known: Known) -> tuple[str, str | None]:
    """The sentence with no "in the kitchen" or "of the picture", and the room if it has a name."""
    view = re.search(rf"{_VIEW}of the ({_PICTURE}){_END}", sentence)
    if view and "front" not in view[1] and not view[1].startswith("on top") and view[2] not in known.labels:
        sentence = sentence[: view.end(1) - 1] + sentence[view.end() :]
    place = None
    if (room := re.search(f"{_ROOM}{_END}", sentence)) and room[1] not in known.labels:
        sentence = f"{sentence[: room.start()]}here{sentence[room.end() :]}"
        place = room[1] if room[1] in w.ROOMS else None
    # A last "here" stays, since it makes a question of "is the dog".
    return re.sub(r"\bhere ", "", sentence), place
