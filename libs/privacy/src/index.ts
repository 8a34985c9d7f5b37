export * from './pseudonym.js';
