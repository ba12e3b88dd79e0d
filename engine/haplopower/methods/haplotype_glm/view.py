"""What is said and shown of `haplotype_glm`."""

from typing import ClassVar

from haplopower.methods.haplotype_glm.details import examine
from haplopower.methods.view import View


class HaplotypeGlmView(View):
    causes: ClassVar = {
        "no_haplotype_to_compare": "all haplotypes but the baseline are too rare for a term; lower min_frequency"
    }
    examine = staticmethod(examine)
