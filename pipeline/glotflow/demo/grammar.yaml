# The lemmas of the demo's grammar, and the rules of each language. English uses real words. The other
# lexicons are synthesized from a few letters of each script, and only their word orders follow the real
# languages. `loanword_fraction` is the fraction of a lexicon that is copied from English.
words:
  DET: [the, some]
  ADJ: [old, young, red, small, happy, quiet, brave, lazy]
  NOUN: [dog, cat, bird, farmer, pilot, doctor, king, queen, sailor, teacher, horse, rabbit, poet, baker]
  ADP: [near, behind, beside]
  intransitive: [sleep, sing, run, wait, smile]
  transitive: [see, like, follow, help, find, greet]
  saying: [think, know, say]
  SCONJ: [that]
  ADV: [never]
  PRON: [who, itself, themselves]
languages:
  en: {order: SVO}
  de: {order: SOV, consonants: bdfghklmrtw, vowels: aeiouü}
  ru: {order: SVO, consonants: бвгдзклмнпр, vowels: аеиоуя}
  ar: {order: VSO, consonants: بتجدرسعفقلم, vowels: اوي, adjectives_follow: true}
  hi: {order: SOV, consonants: कगचजतदनपमरल, vowels: ािीुेो, postpositions: true}
  el: {order: SVO, consonants: βγδκλμνπρτφ, vowels: αεηιοω}
  nl: {order: SVO, consonants: bdghjklmpvzn, vowels: aeiou, loanword_fraction: 0.4}
  tr: {order: SOV, consonants: bçdgkmnşyzl, vowels: aeoöuü, postpositions: true}
