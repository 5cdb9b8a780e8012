let paymentCommands: [Command] = []
