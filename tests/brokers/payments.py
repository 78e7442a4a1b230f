"""Card payments of which 2% are fraud, and the chargebacks that report those days later."""

import random

DAY = 86_400
START = 1_704_067_200
RATE = 0.02


def payments(count, days, seed=0):
    """Each payment's message, and its chargeback's or None."""
    chance = random.Random(seed)
    for number in range(count):
        fraud, time = chance.random() < RATE, START + days * DAY * number / count
        name = f"{chance.getrandbits(128):032x}"
        payment = {
            "payment": {
                "id": name,
                "amount": round(chance.lognormvariate(3.5 + 1.5 * fraud, 1), 2),
            },
            "channel": "online" if chance.random() < (0.85 if fraud else 0.3) else "shop",
            "card": {"abroad": chance.random() < (0.5 if fraud else 0.05)},
            "authorised_at": round(time * 1000),
        }
        reported = round(1000 * (time + chance.uniform(2, 25) * DAY))
        yield payment, {"payment_id": name, "reported_at": reported} if fraud else None
