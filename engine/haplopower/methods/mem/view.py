"""What is said and shown of `mem`."""

from haplopower.methods.mem.details import examine
from haplopower.methods.view import View


class MemView(View):
    examine = staticmethod(examine)
