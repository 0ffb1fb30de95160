"""A whole purchase, through a client that was generated from /openapi.json."""

import sys

from earmark_client import AuthenticatedClient
from earmark_client import models as m
from earmark_client.api.items import adjust_item, get_item, put_item
from earmark_client.api.orders import fulfill
from earmark_client.api.reservations import confirm, reserve
from earmark_client.api.sales import put_sale

# It needs percent-encoding in a path.
SKU = "鞋 42/blue"


def hold(client: AuthenticatedClient, buyer: str) -> object:
    request = m.ReserveRequest(id=f"order-of-{buyer}", buyer=buyer, sale="launch", lines=[m.CartLine(sku=SKU)])
    return reserve.sync(client=client, body=request)


def purchase(client: AuthenticatedClient) -> None:
    item = put_item.sync(SKU, client=client, body=m.PutItemRequest(name="Runner"))
    assert isinstance(item, m.Item) and item.name == "Runner", item
    item = adjust_item.sync(SKU, client=client, body=m.AdjustItemRequest(delta=5), idempotency_key="delivery")
    assert isinstance(item, m.Item) and item.available == 5, item
    sale = put_sale.sync("launch", client=client, body=m.PutSaleRequest(items=[m.Allocation(sku=SKU, quantity=1)]))
    assert isinstance(sale, m.Sale) and sale.state == m.SaleState.OPEN, sale

    held = hold(client, "ann")
    assert isinstance(held, m.Reservation) and held.state == m.ReservationState.HELD, held
    refused = hold(client, "bob")
    assert isinstance(refused, m.Problem) and refused.code == "sold_out", refused

    paid = confirm.sync(held.id, client=client, body=m.ConfirmRequest(payment="payment-of-ann"))
    assert isinstance(paid, m.Reservation) and paid.state == m.ReservationState.CONFIRMED, paid
    shipped = fulfill.sync(held.id, client=client, body=m.FulfillRequest(), idempotency_key="parcel")
    assert isinstance(shipped, m.Reservation) and shipped.lines[0].fulfilled == 1, shipped
    left = get_item.sync(SKU, client=client)
    assert isinstance(left, m.Item) and (left.on_hand, left.committed) == (4, 0), left


if __name__ == "__main__":
    purchase(AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True))
    print("A generated client completed a purchase.")
