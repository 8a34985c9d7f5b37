import { actionsIn, hookRequest, reportIn, reportsIn, spansRequest } from '@fleetmeter/testing';
import { expect, it } from 'vitest';

const span = (operation, attributes = {}, more = {}) =>
  spansRequest('github-copilot', {
    attributes: { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': 's', ...attributes },
    ...more,
  });

it('reads the root span as a prompt and a total, and one below it as a subagent', () => {
  const usage = { 'gen_ai.usage.input_tokens': 9 };
  expect(reportsIn(span('invoke_agent', usage))).toMatchObject([
    { action: 'prompt.submitted', agent: 'copilot-cli' },
    { source: 'total', inputWithCache: 9 },
  ]);
  expect(actionsIn(span('invoke_agent', usage, { raw: { parentSpanId: 'cd'.repeat(8) } }))).toEqual([
    'subagent.stopped',
  ]);
});

it('does not take its premium requests for dollars', () => {
  expect(reportIn(span('chat', { 'github.copilot.cost': 1 })).reportedCostUsd).toBeUndefined();
});

it('fails a command that exits non-zero, on both paths', () => {
  const toolResult = { resultType: 'success', textResultForLlm: 'no\n<shellId: 0 completed with exit code 3>' };
  const payload = { sessionId: 's', toolName: 'bash', toolArgs: '{"command":"false"}', toolResult };
  const requests = [
    span('execute_tool', { 'gen_ai.tool.name': 'bash', 'process.exit.code': 3 }),
    hookRequest('copilot-cli', { hook: 'postToolUse', payload }),
  ];
  expect(reportsIn(requests)).toMatchObject(Array(2).fill({ action: 'tool.failed', exitCode: 3 }));
});
