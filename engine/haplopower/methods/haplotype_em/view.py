"""What is said and shown of `haplotype_em`."""

from haplopower.methods.haplotype_em.details import examine
from haplopower.methods.view import View


class HaplotypeEmView(View):
    examine = staticmethod(examine)
