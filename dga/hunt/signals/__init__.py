"""The signs of an infection, one to a module. Each gives evidence in nats, and a reason in plain words."""
