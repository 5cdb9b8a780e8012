let workerCommands: [Command] = [.new, .checkWorker]
