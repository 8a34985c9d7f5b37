import type { Facts, Report } from '@fleetmeter/events';

export const TOKEN_FACTS = [
  'inputAlone',
  'inputWithCache',
  'outputAlone',
  'outputWithReasoning',
  'cacheRead',
  'cacheWrite',
  'cacheWrite1h',
  'reasoning',
] as const satisfies (keyof Facts)[];

export const RESULT_FACTS = [
  'linesAdded',
  'linesRemoved',
  'commits',
  'pullRequests',
  'editsAccepted',
  'editsRejected',
  'activeMs',
] as const satisfies (keyof Facts)[];

export const SUMMED_FACTS = [...TOKEN_FACTS, ...RESULT_FACTS, 'reportedCostUsd'] as const;

export const NUMBER_FACTS = [
  ...SUMMED_FACTS,
  ...(['statusCode', 'exitCode', 'retries', 'durationMs', 'contextUsed', 'contextLimit'] as const),
];

export const TEXT_FACTS = [
  'agentVersion',
  'model',
  'provider',
  'requestId',
  'promptId',
  'querySource',
  'subagent',
  'toolCallId',
  'toolName',
  'mcpServer',
  'error',
] as const satisfies (keyof Facts)[];

export type NumberFact = (typeof NUMBER_FACTS)[number];
export type TokenFact = (typeof TOKEN_FACTS)[number];

const BLANK = Object.fromEntries(
  [
    ...['agent', 'source', 'action', 'fidelity', 'sessionId', 'traceId', 'time', 'key', 'sharedKey', 'attributes'],
    ...['category', 'user', 'team', 'project', 'labels', 'decidedBy', 'pairsByCounts', 'competesInTrace', 'cumulative'],
    ...TEXT_FACTS,
    ...NUMBER_FACTS,
  ].map((name) => [name, undefined]),
);

/** Reports all have one shape, which makes them several times cheaper to fill and to read. */
export const blankReport = (): Partial<Report> => ({ ...BLANK });
