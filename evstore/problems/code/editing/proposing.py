"""Makes a `Proposal` of what a model said, an agent did or a mutation changed. Replay never comes here."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from evstore.models import Client, Prompt
from evstore.problems.code.editing.agents import account_in
from evstore.problems.code.editing.history import clipped
from evstore.problems.code.editing.mutations import mutate
from evstore.problems.code.editing.replies import BadReply, apply_reply, summary_of
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Files, Program, Source, syntax_error
from evstore.problems.code.running.outcomes import Outcome
from evstore.problems.code.task.definition import Settings, Task
from evstore.secrets import Secrets

_SUMMARY_CHARS, _AGENT_CHARS = 600, 8000
_FAULTS = {
    "cut-off": "The reply was cut off at the token limit. Write less.",
    "refused": "The model refused.",
    "empty": "The reply was empty.",
}


class Proposal(msgspec.Struct, frozen=True, omit_defaults=True):
    """A proposer's answer and, if it made a program, the screen's findings. `model_calls` reads this."""

    reply: str = ""
    tokens: int | None = None
    prompt_tokens: int | None = None
    error: str | None = None
    unreached: bool = False
    """The error is the server's, and no fault of the idea."""
    program: Program | None = None
    fingerprint: int | None = None
    same_as_parent: bool | None = None
    element: str | None = None
    edit: str | None = None
    summary: str | None = None
    """What the proposer says that it did."""
    cost: float | None = None
    stderr: str = ""
    refused: bool = False
    """The error is that the edit is not allowed. Its program is not stored."""
    left_out: tuple[str, ...] = ()
    """The files, or parts of files, that the proposer changed in vain."""


class Proposer:
    """Safe to share among threads. A call takes as long as the model does."""

    def __init__(self, task: Task, source: Source, settings: Settings, options: CodeOptions) -> None:
        self._task, self._source, self._settings = task, source, settings
        self._client = None
        if settings.models:
            self._client = Client(
                options.base_url,
                settings.models,
                keys=options.key_env,
                timeout_s=task.model_timeout_s,
                retries=task.model_retries,
                max_cost=settings.max_cost,
                warn=options.warn,
            )
        self._secrets = Secrets(self._client.known_secrets if self._client else (), task.folder, options.warn)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def most_cost(self, model: str, prompt: Prompt) -> float | None:
        """The most dollars that this call can cost, if the model has a listed price."""
        if self._client is None or model not in self._settings.models:
            return None
        return self._client.most_cost(model, prompt, self._settings.sampling_of(model))

    def said(self, model: str, prompt: Prompt, seed: int, dollars: float | None) -> Proposal:
        """A reply that is not read as an edit."""
        return self._hidden(self._reply(model, prompt, seed, dollars))

    def from_model(
        self, parent: Program, model: str, prompt: Prompt, seed: int, dollars: float | None
    ) -> Proposal:
        said = self._reply(model, prompt, seed, dollars)
        if said.error is None:
            said = replace(said, summary=summary_of(said.reply))
            try:
                files, left_out = apply_reply(self._source.watched(parent), said.reply)
                said = self._edited(replace(said, left_out=left_out), parent, files)
            except BadReply as error:
                said = replace(said, error=str(error))
        return self._hidden(said)

    def from_agent(self, parent: Program, outcome: Outcome, failed: Sequence[Outcome] = ()) -> Proposal:
        """`outcome` is that of `Rig.propose`. The tries that `failed` before it were paid for too."""
        account, wasted = account_in(outcome.text), sum(account_in(one.text).cost or 0.0 for one in failed)
        said = Proposal(
            reply=clipped(account.text, _AGENT_CHARS, keep_end=True),
            summary=account.text,
            tokens=account.tokens,
            prompt_tokens=account.prompt_tokens,
            cost=None if account.cost is None else account.cost + wasted,
            stderr=outcome.stderr,
            left_out=outcome.left_out,
        )
        if outcome.program is None:
            said = replace(said, error=outcome.error or outcome.text, refused=outcome.refused)
        elif account.error is not None:
            said = replace(said, error=f"The agent did not finish: {clipped(account.error, _SUMMARY_CHARS)}")
        else:
            said = self._allowed(said, parent, outcome.program)
        return self._hidden(said)

    def from_mutation(self, parent: Program, operator: str, seed: int, donor: Files | None) -> Proposal:
        return self._edited(Proposal(), parent, mutate(operator, self._source.watched(parent), seed, donor))

    def screened(self, proposal: Proposal, parent: Program, program: Program) -> Proposal:
        fingerprint = self._source.fingerprint(program)
        element, edit = self._source.describe(parent, program)
        return replace(
            proposal,
            program=program,
            fingerprint=fingerprint,
            same_as_parent=fingerprint == self._source.fingerprint(parent),
            element=element,
            edit=edit,
        )

    def _reply(self, model: str, prompt: Prompt, seed: int, dollars: float | None) -> Proposal:
        assert self._client is not None
        reply = self._client.complete(model, prompt, self._settings.sampling_of(model), seed, dollars)
        if reply.unreached:
            return Proposal(error=f"{reply.fault}: {reply.text}", unreached=True, cost=reply.cost)
        return Proposal(
            reply=reply.text,
            tokens=reply.tokens,
            prompt_tokens=reply.prompt_tokens,
            cost=reply.cost,
            error=reply.fault and _FAULTS[reply.fault],
        )

    def _allowed(self, proposal: Proposal, parent: Program, program: Program) -> Proposal:
        """Code is never rewritten to hide a secret: its score would be another program's."""
        for path, (old, new) in self._source.between(parent, program).items():
            if found := new and (self._secrets.find(new, but=old or b"") or self._secrets.find(path)):
                error = f"The edit was refused: {path} would hold a secret, {found}. Leave it out."
                return replace(proposal, error=error, refused=True)
        return self.screened(proposal, parent, program)

    def _edited(self, proposal: Proposal, parent: Program, files: Files) -> Proposal:
        """A syntax error is found here for nothing, unless --python may know syntax that we do not."""
        proposal = self._allowed(proposal, parent, self._source.edited(parent, dict(files)))
        if proposal.refused or self._task.python is not None:
            return proposal
        before = self._source.files(parent)
        for path, data in files.items():
            if (error := syntax_error(path, data)) and not syntax_error(path, before[path]):
                return replace(proposal, error=f"{path} no longer parses. {error}")
        return proposal

    def _hidden(self, proposal: Proposal) -> Proposal:
        hide = self._secrets.hide
        return replace(
            proposal,
            reply=hide(proposal.reply),
            error=proposal.error and hide(proposal.error),
            summary=clipped(hide(proposal.summary or "").strip(), _SUMMARY_CHARS) or None,
        )
