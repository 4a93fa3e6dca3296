"""The six emotions."""

from typing import Annotated, Any

from pydantic import BeforeValidator

NAMES = ("Other", "Like", "Sadness", "Disgust", "Anger", "Happiness")
OTHER = 0
_NUMBER_OF = {
    key: number
    for number, name in enumerate(NAMES)
    for key in (name.lower(), str(number), f"{number}.0")
}


def emotion_number(given: Any) -> int:
    """From a name in any letter case, or a number."""
    number = _NUMBER_OF.get(str(given).strip().lower())
    if number is None:
        raise ValueError(f"an emotion should be 0 to 5, or one of {', '.join(NAMES)}")
    return number


Emotion = Annotated[int, BeforeValidator(emotion_number)]
