"""An order, as it is printed on the receipt."""

from .cart import Cart
from .pricing import rate_for


def receipt(cart: Cart) -> str:
    rate = rate_for(cart.region)
    lines = [f"{i.quantity} x {i.name}" for i in cart.items]
    lines.append(f"Includes {rate:.0%} VAT")
    lines.append(f"Total: {cart.total()}")
    return "\n".join(lines)
