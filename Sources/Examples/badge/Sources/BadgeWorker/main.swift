import AppletWorker

runWorker(Badge.self)
