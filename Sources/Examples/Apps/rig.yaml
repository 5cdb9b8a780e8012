version: 1
clock: manual
devices:
  - name: phone
    kind: phone
    apps:
      - bundle: Bundles/Transit
      - bundle: Bundles/Loyalty
registry:
  # The transit pass: a blank NDEF tag, which the app writes its ticket to.
  - uuid: 6B29FC40-CA47-1067-B31D-00DD010662DA
    applets: [{type: ndef, message: ""}]
