"""How a caller hears of a run as it goes."""

from pathlib import Path

from haplopower.study.summary import Summary


class Listener:
    """This one says nothing."""

    def start(self, name: str, total: float) -> None:
        """A stretch of work begins; `advance` will add up to `total`."""

    def advance(self, work: float) -> None:
        pass

    def say(self, message: str) -> None:
        pass

    def summarised(self, summary: Summary, folder: Path) -> None:
        pass
