"""An OpenAI-compatible server on loopback, whose replies come from a script."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

from tolman import Context, Episode, Step
from tolman_experiments.validation.orders import Orderer
from tolman_experiments.validation.surveyor import Surveyor

TARGET = "tolman_agents.adapters.language_model.LanguageModel"


@dataclass
class Raw:
    """A script's answer that is sent as it is."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


def count(text):
    return len(text) // 2


def completion(text, prompt_tokens, finish_reason="stop"):
    body = {"choices": [{"message": {"content": text}, "finish_reason": finish_reason}]}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    return Raw(200, body | {"usage": usage if prompt_tokens else None})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        answer = self.server.script(prompt := request["messages"][0]["content"])
        if not isinstance(answer, Raw):
            answer = completion(answer, count(prompt))
            self.server.bills.append(count(prompt) + 5)
        body = json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *ignored):
        pass


@contextmanager
def serving(script):
    """A server with a `url`, which keeps its `requests`, their `headers` and its `bills`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests, server.headers, server.bills = script, [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def entering(url, model="scripted", **settings):
    """The overrides that enter a model, as the manual gives them."""
    given = {"model": model, "base_url": url, **settings}
    words = [f"agents.language_model.settings.{name}={value}" for name, value in given.items()]
    return ["agents=[language_model]", *words]


def names_in(prompt):
    return prompt.rpartition(": ")[2].split(", ")


def first_action(prompt):
    return json.dumps({"action": names_in(prompt)[0]})


def read(prompt):
    """Each episode's mode, `new_world`, observations, and (action, reward, terminated) steps."""
    names, episodes, mode, new_world = names_in(prompt), [], None, False
    for line in prompt.split("\n\n")[1].splitlines():
        first, *rest = words = line.split()
        if line in ("# your turn", "# led"):
            continue
        if first == "#":
            mode, new_world = rest[0].rstrip(","), "new world" in line
            continue
        if first.isdigit():
            seen = {"left": int(first), "right": int(rest[0])}
            steps = [(names.index(words[2]), float(words[3]), True)] if words[2:] else []
            episodes.append((mode, new_world, [seen] * (1 + len(steps)), steps))
        else:
            exits = np.array([name[0].upper() in rest[1] for name in names], np.int8)
            if first == "start":
                episodes.append((mode, new_world, [], []))
            else:
                reward = float(rest[3]) if "reward" in rest else 0.0
                episodes[-1][3].append((names.index(first), reward, "end" in rest))
            episodes[-1][2].append({"symbol": int(rest[0]), "exits": exits})
        new_world = False
    return episodes


def planner(prompt):
    """Hands what the prompt says, and nothing else, to the solver that validates the tests."""
    _, new_world, seen, steps = read(_without_recordings(prompt))[-1]
    solver = _taught(prompt.partition("\n# probe")[0], ", ".join(names_in(prompt))).fork(0)
    solver.begin(seen[0], Context("probe", new_world, 0))
    for t, (action, reward, terminated) in enumerate(steps):
        solver.observe(Step(seen[t], action, reward, seen[t + 1], terminated, False))
    return json.dumps({"action": names_in(prompt)[solver.act(seen[-1])]})


def _without_recordings(prompt):
    return "\n\n" + prompt[max(prompt.rfind("\n# probe"), prompt.find("\n#")) + 1 :]


@lru_cache(8)
def _taught(before_probe, names):
    if "two items" in before_probe:
        solver = Orderer(Dict(left=Discrete(99), right=Discrete(99)), Discrete(2), 0)
    else:
        solver = Surveyor(Dict(symbol=Discrete(999), exits=MultiBinary(4)), Discrete(4), 0)
    episodes = []
    for _, new_world, seen, steps in read(f"{before_probe}\n\n: {names}"):
        actions, rewards, ends = zip(*steps, strict=True)
        columns = {key: np.array([each[key] for each in seen]) for key in seen[0]}
        episodes.append(
            Episode(columns, actions, rewards, np.ones(len(steps)), ends[-1], new_world)
        )
    solver.learn(episodes)
    return solver
