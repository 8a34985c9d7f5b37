export * from './envelope.js';
export * from './undecodable.js';
