import * as kw from "kubewright";
import * as core from "kubewright/k8s/core/v1";

const source = new core.ConfigMap("source"); // declaration
const name = source.metadata.name;
switch (kw.config.string("mistake")) {
  case "crash":
    JSON.parse("{"); // crash
    break;
  case "callback":
    kw.export("a", name.apply(() => Promise.reject(new Error("no good")))); // callback
    break;
  case "late":
    kw.export("a", name.apply(() => new core.ConfigMap("late"))); // late
    break;
  case "text":
    kw.export("a", `http://${name}`); // text
    break;
  case "list":
    kw.export("a", String(source.metadata.finalizers)); // list
    break;
  case "json":
    JSON.stringify({ labels: source.metadata.labels }); // json
    break;
  case "setting":
    kw.config.number("absent"); // setting
    break;
  case "setting type":
    kw.config.number("mistake"); // setting type
    break;
  case "secret":
    kw.config.string("password", ""); // secret
    break;
  case "number":
    kw.export("a", NaN); // number
    break;
  case "binary":
    kw.export("a", "\ud800"); // binary
    break;
  case "cycle":
    const loop: object[] = [];
    loop.push(loop);
    kw.export("a", loop); // cycle
    break;
  case "twice":
    kw.export("a", 1);
    kw.export("a", 2); // twice
    break;
  case "spread":
    kw.export("a", { ...source.metadata.labels }); // spread
    break;
  case "promise":
    kw.export("a", Promise.resolve(1)); // promise
    break;
  case "timer":
    setTimeout(() => JSON.parse("{")); // timer
    break;
  case "never":
    await new Promise(() => {});
    break;
  case "exit":
    process.exit(0);
  case "status":
    process.exitCode = 3;
    break;
  case "noise":
    let input = "";
    for await (const chunk of process.stdin) input += chunk;
    console.log('{"result": null}');
    kw.export("input", input);
}
