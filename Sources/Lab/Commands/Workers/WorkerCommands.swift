let workerCommands: [Command] = []
