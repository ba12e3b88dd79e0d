"""What is said and shown of `haplotype_score`."""

from typing import ClassVar

from haplopower.methods.haplotype_score.details import examine
from haplopower.methods.view import View


class HaplotypeScoreView(View):
    causes: ClassVar = {"no_common_haplotypes": "no haplotype has min_count copies; lower that, or use fewer SNPs"}
    examine = staticmethod(examine)
