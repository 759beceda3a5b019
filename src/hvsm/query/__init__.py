"""Search, similar and classify over any store, with snippets and explanations."""
