let setupCommands: [Command] = []
