"""What is said and shown of `haba`."""

from typing import ClassVar

from haplopower.methods.haba.details import examine
from haplopower.methods.haba.failures import CAUSES
from haplopower.methods.view import View


class HabaView(View):
    causes: ClassVar = CAUSES
    examine = staticmethod(examine)
