def in_words(minutes: float) -> str:
    """A time left, never rounded up."""
    hours, rest = divmod(int(minutes), 60)
    if not hours:
        return f"{rest} min"
    return f"{hours} h {rest // 5 * 5} min" if hours < 6 and rest >= 5 else f"{hours} h"
