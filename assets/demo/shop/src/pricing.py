"""What each region adds to a price."""

from decimal import Decimal
from enum import Enum


class Region(Enum):
    DE = "de"
    FR = "fr"
    UK = "uk"


PERCENT: dict[Region, int] = {Region.DE: 19, Region.FR: 20, Region.UK: 20}


def rate_for(region: Region) -> Decimal:
    """The rate as a fraction, such as 0.19."""
    return Decimal(PERCENT[region]) / 100
