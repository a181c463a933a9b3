/** Each question with its answer. */
export function zip<Question, Answer>(questions: Question[], answers: Answer[]): [Question, Answer][] {
  return questions.map((question, index) => {
    const answer = answers[index];
    if (answer === undefined) throw new Error(`Git gave ${answers.length} of ${questions.length} answers.`);
    return [question, answer];
  });
}
