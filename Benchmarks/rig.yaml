# The rig that the benchmarks measure. It has enough cards that no counter runs out.
version: 1
devices:
  - {name: echo, kind: card, count: 10000, applets: [{type: echo}]}
  - {name: visa, kind: card, count: 10000, applets: [{type: emv, profile: visa}]}
  - {name: mastercard, kind: card, count: 10000, applets: [{type: emv, profile: mastercard}]}
  - {name: tags, kind: card, count: 200, applets: [{type: ndef}]}
  - {name: phones, kind: phone, count: 200, wallet: [{name: visa, type: emv, profile: visa}]}
  - name: key
    kind: card
    applets:
      - {type: piv, version: 5.7.0, management_key_algorithm: aes128, management_key: "000102030405060708090A0B0C0D0E0F"}
