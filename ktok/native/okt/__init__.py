"""Okt's kernels. `pieces` cuts words by Okt's patterns, `parsing` analyzes a run of Hangul, and `writing` spells
the morphemes out. They follow open-korean-text 2.1.0, whose dictionaries come from the installed jar."""
