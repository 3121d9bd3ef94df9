"""An example agent: a shop's support desk. It answers from documents, lists orders, and refunds them."""
