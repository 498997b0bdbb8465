"""Read one batch with numpy alone: a company's passages."""

import sys

import ktok

data = ktok.open(sys.argv[1])
dart = data["dart"]
company = data.groups[0]
batch = dart.batch(dart.group(company))
print(f"Company {company}: a batch of shape {batch['input_ids'].shape}, starting {batch['input_ids'][0, :6]}")
