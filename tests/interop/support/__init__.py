"""What the interoperability tests share: the demo, a proxy, a form walker and the SDK drivers."""
