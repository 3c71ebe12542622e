from dga.readers.binary.collector import Collector

class CaptureParser:
    count: int
    interface_count: int
    unknown_link_packets: int
    unknown_link_type: int
    def __init__(self, collector: Collector) -> None: ...
    def parse(self, data: bytearray | memoryview) -> int: ...
    def finish(self) -> None: ...
