# taprig up --detach --config rig.yaml
# taprig exec --app org.example.bank -- taprig-issuer-app login
# taprig wallet add --card everyday -- taprig-issuer-app extension
version: 1
devices:
  - name: plastic
    kind: card
    applets:
      - {type: emv, profile: visa, pan: "4111111111111111", balance: 100}
  - name: phone
    kind: phone
    apps:
      - bundle: Bundles/App
        team_id: A1B2C3D4E5
        extensions:
          - bundle: Bundles/Provisioning
          - bundle: Bundles/Authorization
        pass_metadata:
          associatedApplicationIdentifiers: [A1B2C3D4E5.org.example.bank, A1B2C3D4E5.org.example.bank.*]
          contactName: Example Bank
          bank_app: Example Bank
          associatedStoreIdentifiers: [123456789]
          appLaunchURL: examplebank://wallet
