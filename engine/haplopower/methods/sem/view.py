"""What is said and shown of `sem`."""

from haplopower.methods.sem.details import examine
from haplopower.methods.view import View


class SemView(View):
    examine = staticmethod(examine)
