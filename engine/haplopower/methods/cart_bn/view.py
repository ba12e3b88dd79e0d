"""What is said and shown of `cart_bn`."""

from haplopower.methods.cart_bn.details import examine
from haplopower.methods.view import View


class CartBnView(View):
    examine = staticmethod(examine)
