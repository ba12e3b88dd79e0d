"""What is said and shown of `single_snp`."""

from typing import ClassVar

from haplopower.methods.single_snp.details import examine
from haplopower.methods.view import View


class SingleSnpView(View):
    causes: ClassVar = {
        "no_testable_snp": "no SNP varies as the test codes it; a recessive test needs people with two copies"
    }
    examine = staticmethod(examine)
