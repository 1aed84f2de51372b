"""What these tests read of a record."""


def blamed(records):
    return [
        (one["event_type"], one["nidsd"]["src_device"]["mac"], one["src_ip"]) for one in records
    ]


def alerts(records):
    return [one for one in records if one["event_type"] == "alert"]


def summary(record):
    return record["nidsd"]["evidence"]["summary"]
