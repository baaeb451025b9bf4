"""Routes in the making: a sample and a person's choices in, a route file and its preview out."""
