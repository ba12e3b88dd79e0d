"""What the public functions' arguments have in common."""

from os import PathLike

from haplopower.study.listener import Listener

FilePath = str | PathLike[str]
SILENT = Listener()
