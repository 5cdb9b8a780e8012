let walletCommands: [Command] = []
