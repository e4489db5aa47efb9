def demo_prepare() -> None:
    pass


def demo_remove() -> int:
    return 0
