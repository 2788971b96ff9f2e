"""The shopping cart, and what it comes to."""

from dataclasses import dataclass, field
from decimal import Decimal

from .pricing import Region, rate_for


@dataclass
class Item:
    name: str
    price: Decimal
    quantity: int = 1


@dataclass
class Cart:
    region: Region
    items: list[Item] = field(default_factory=list)

    def add(self, item: Item) -> None:
        self.items.append(item)

    def net(self) -> Decimal:
        prices = (i.price * i.quantity for i in self.items)
        return sum(prices, Decimal(0))

    def total(self) -> Decimal:
        # The rate goes on last.
        rate = rate_for(self.region)
        return round(self.net() * (1 + rate), 2)

    def is_empty(self) -> bool:
        return not self.items

    def shipping(self) -> Decimal:
        if self.net() >= 50:
            return Decimal(0)
        return Decimal("4.90")
