"""The methods by name. Each is imported when it is first asked for."""

from pkgutil import resolve_name

from haplopower.errors import InputError, suggestion
from haplopower.methods.base import Method
from haplopower.settings import shown

METHODS = {
    "btn": "haplopower.methods.btn.method:Btn",
    "haba": "haplopower.methods.haba.method:Haba",
    "sem": "haplopower.methods.sem.method:Sem",
    "mem": "haplopower.methods.mem.method:Mem",
    "cart_bn": "haplopower.methods.cart_bn.method:CartBn",
    "haplotype_em": "haplopower.methods.haplotype_em.method:HaplotypeEm",
    "haplotype_score": "haplopower.methods.haplotype_score.method:HaplotypeScore",
    "single_snp": "haplopower.methods.single_snp.method:SingleSnp",
    "haplotype_glm": "haplopower.methods.haplotype_glm.method:HaplotypeGlm",
    "burden": "haplopower.methods.gene_tests.method:Burden",
    "skat": "haplopower.methods.gene_tests.method:Skat",
    "skat_o": "haplopower.methods.gene_tests.method:SkatO",
    "acat": "haplopower.methods.gene_tests.method:Acat",
}


def method_class(name: object) -> type[Method]:
    folded = str(name).strip().casefold()
    if folded not in METHODS:
        raise InputError(f"{shown(name)} is not a method. {suggestion(folded, METHODS)}")
    return resolve_name(METHODS[folded])
