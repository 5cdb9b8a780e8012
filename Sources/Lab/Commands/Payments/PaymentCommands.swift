let paymentCommands: [Command] = [.pay, .kiosk, .issuer, .keys, .decode]
