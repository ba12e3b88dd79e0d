"""What is said and shown of `btn`."""

from typing import ClassVar

from haplopower.methods.btn.details import examine
from haplopower.methods.view import View


class BtnView(View):
    causes: ClassVar = {"no_candidate": "no haplotype is as common as min_frequency; lower that, or use fewer SNPs"}
    examine = staticmethod(examine)
