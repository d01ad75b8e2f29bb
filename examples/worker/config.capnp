using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "main", worker = .worker),
    (name = "threads", disk = (writable = true)),
    # "local" lets the Worker reach the offline stand-ins.
    (name = "internet", network = (allow = ["public", "local"], tlsOptions = (trustBrowserCas = true))),
  ],
  sockets = [(name = "http", address = "127.0.0.1:8787", http = (), service = "main")],
);

const worker :Workerd.Worker = (
  modules = [(name = "worker.js", esModule = embed "dist/worker.js")],
  compatibilityDate = "2026-12-01",
  compatibilityFlags = ["no_nodejs_compat", "no_nodejs_compat_v2"],
  durableObjectNamespaces = [(className = "ThreadObject", uniqueKey = "threads", enableSql = true)],
  durableObjectStorage = (localDisk = "threads"),
  bindings = [
    (name = "THREADS", durableObjectNamespace = "ThreadObject"),
    (name = "ACCESS_TOKENS", fromEnvironment = "ACCESS_TOKENS"),
    (name = "ANTHROPIC_API_KEY", fromEnvironment = "ANTHROPIC_API_KEY"),
    (name = "ANTHROPIC_BASE_URL", fromEnvironment = "ANTHROPIC_BASE_URL"),
    (name = "WEBHOOK_URL", fromEnvironment = "WEBHOOK_URL"),
  ],
);
